// Package hookwax receives Hookwax webhooks. Copy this file into your project; it needs no module.
package hookwax

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	maxBodyBytes  = 2 << 20
	windowSeconds = 300
	nonceTime     = (2*windowSeconds + 60) * time.Second
	// How long a crashed handler blocks its event. A running one keeps renewing its claim.
	claimTime = time.Minute
)

var (
	timestampPattern = regexp.MustCompile(`^[0-9]{1,15}$`)
	noncePattern     = regexp.MustCompile(`^[!-~]{1,128}$`)
	signaturePattern = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)
	eventIDPattern   = regexp.MustCompile(`^[!-~]{1,255}$`)
)

// Event is a webhook that has passed every check.
type Event struct {
	ID         string          `json:"event_id"`
	Type       string          `json:"event_type"`
	OccurredAt string          `json:"occurred_at"`
	Data       json.RawMessage `json:"data"`
}

// Store holds expiring keys, shared by all your replicas. Each call must be atomic.
type Store interface {
	// Add stores the value and returns "", or returns the live value that is already there.
	Add(key, value string, ttl time.Duration) (string, error)
	// Replace replaces the value only if it is still expected. A ttl of 0 removes the key.
	Replace(key, expected, value string, ttl time.Duration) error
}

// Refusal is an answer that names the check that failed.
type Refusal struct {
	Status        int
	Check, Detail string
}

func (r Refusal) Error() string { return r.Detail }

// Receiver is an http.Handler that runs all the checks, in order, around the work. Make it with New.
type Receiver struct {
	// Secure says whether a request came over HTTPS. Change it if a proxy ends TLS.
	Secure func(*http.Request) bool
	// PublicPath is the path that the sender signs, if a proxy rewrites it on the way.
	PublicPath string
	// Namespace keeps receivers that share a store apart.
	Namespace string
	// Remember is how long an event id is kept. It must cover the latest replay of a dead letter.
	Remember time.Duration

	secrets    []string
	store      Store
	handle     func(Event) error
	now        func() time.Time
	renewEvery time.Duration
}

// New takes more than one secret while a secret is being rotated. The handle function does the
// work: it returns a Refusal to refuse the event, or any other error to have it sent again. It gets
// no request context, because the work must go on if the sender hangs up.
func New(secrets []string, store Store, handle func(Event) error) (*Receiver, error) {
	usable := len(secrets) > 0
	for _, secret := range secrets {
		usable = usable && secret != ""
	}
	if !usable {
		return nil, errors.New("a webhook secret is unset or empty")
	}
	return &Receiver{
		Secure:    func(r *http.Request) bool { return r.TLS != nil },
		Namespace: "hookwax",
		Remember:  30 * 24 * time.Hour,
		secrets:   secrets, store: store, handle: handle, now: time.Now, renewEvery: claimTime / 3,
	}, nil
}

func (rc *Receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	response, err := rc.receive(w, r)
	if err != nil {
		refusal := Refusal{500, "handler", "the work failed"}
		if !errors.As(err, &refusal) {
			log.Print("webhook: ", err)
		}
		if refusal.Status == 503 {
			w.Header().Set("Retry-After", "10")
		}
		w.WriteHeader(refusal.Status)
		response = toJSON(map[string]string{"status": "refused", "check": refusal.Check, "detail": refusal.Detail})
	}
	_, _ = io.WriteString(w, response)
}

func (rc *Receiver) receive(w http.ResponseWriter, r *http.Request) (string, error) {
	if !rc.Secure(r) {
		return "", Refusal{403, "https", "HTTPS is required"}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		return "", Refusal{413, "size", fmt.Sprintf("the body is over %d bytes", maxBodyBytes)}
	} else if err != nil {
		return "", err
	}
	path := rc.PublicPath
	if path == "" {
		// Unlike r.URL.Path, this is not decoded and keeps a stripped prefix.
		path, _, _ = strings.Cut(r.RequestURI, "?")
	}
	nonce, err := rc.authenticate(r, path, body)
	if err != nil {
		return "", err
	}
	if seen, err := rc.add(rc.Namespace+":nonce:"+nonce, "seen", nonceTime); err != nil {
		return "", err
	} else if seen != "" {
		return "", Refusal{401, "nonce", "this nonce was used before"}
	}
	event, err := readEvent(r, body)
	if err != nil {
		return "", err
	}

	// A record is "HASH working NONCE" while the work runs, then "HASH 200 RESPONSE".
	key := rc.Namespace + ":event:" + path + " " + event.ID
	hash := fmt.Sprintf("%x", sha256.Sum256(body))
	claim := hash + " working " + nonce
	record, err := rc.add(key, claim, claimTime)
	switch {
	case err != nil:
		return "", err
	case record == "":
		return rc.work(event, key, claim, hash)
	case !strings.HasPrefix(record, hash):
		return "", Refusal{422, "conflict", "this event_id came with another body"}
	case strings.HasPrefix(record, hash+" working "):
		return "", Refusal{503, "in_progress", "this event is being handled"}
	}
	w.Header().Set("Idempotent-Replayed", "true")
	return strings.TrimPrefix(record, hash+" 200 "), nil
}

func (rc *Receiver) authenticate(r *http.Request, path string, body []byte) (string, error) {
	timestamp, nonce, signature := header(r, "X-Timestamp"), header(r, "X-Nonce"), header(r, "X-Signature")
	if !timestampPattern.MatchString(timestamp) || !noncePattern.MatchString(nonce) || !signaturePattern.MatchString(signature) {
		return "", Refusal{401, "headers", "X-Timestamp, X-Nonce or X-Signature is missing, repeated or malformed"}
	}
	// The patterns leave nothing that these two could fail on.
	sent, _ := strconv.ParseInt(timestamp, 10, 64)
	given, _ := hex.DecodeString(signature)

	if skew := rc.now().Unix() - sent; skew < -windowSeconds || skew > windowSeconds {
		return "", Refusal{401, "timestamp", fmt.Sprintf("the timestamp is %d s from this clock", -skew)}
	}
	for _, secret := range rc.secrets {
		mac := hmac.New(sha256.New, []byte(secret))
		fmt.Fprintf(mac, "%s\n%s\n%s\n%s\n%s", r.Method, path, timestamp, nonce, body)
		if hmac.Equal(mac.Sum(nil), given) {
			return nonce, nil
		}
	}
	const hint = "check the path, the raw body and the secret, where a final newline counts"
	return "", Refusal{401, "signature", "the signature does not match for " + path + ": " + hint}
}

func readEvent(r *http.Request, body []byte) (Event, error) {
	var event Event
	var keys map[string]json.RawMessage
	if !utf8.Valid(body) || json.Unmarshal(body, &keys) != nil || len(keys) != 4 || json.Unmarshal(body, &event) != nil ||
		!eventIDPattern.MatchString(event.ID) || event.Type == "" || event.OccurredAt == "" || event.Data == nil {
		return event, Refusal{400, "envelope", "expected JSON with event_id, event_type, occurred_at and data"}
	}
	// This header is not signed, so it may only repeat what the body says.
	if header(r, "Idempotency-Key") != event.ID {
		return event, Refusal{400, "idempotency_key", "Idempotency-Key must equal event_id"}
	}
	return event, nil
}

// work renews the claim while the handler runs, then records the answer or frees the claim.
func (rc *Receiver) work(event Event, key, claim, hash string) (string, error) {
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(rc.renewEvery):
				rc.replace(key, claim, claim, claimTime)
			}
		}
	}()
	if err := rc.handle(event); err != nil {
		rc.replace(key, claim, claim, 0)
		return "", err
	}
	response := toJSON(map[string]string{"status": "accepted", "event_id": event.ID})
	rc.replace(key, claim, hash+" 200 "+response, rc.Remember)
	return response, nil
}

func (rc *Receiver) add(key, value string, ttl time.Duration) (string, error) {
	existing, err := rc.store.Add(key, value, ttl)
	if err != nil {
		log.Print("webhook store: ", err)
		return "", Refusal{503, "store", "the store is unavailable"}
	}
	return existing, nil
}

// replace only logs a failure: the work has begun, and failing the request could only make it happen twice.
func (rc *Receiver) replace(key, expected, value string, ttl time.Duration) {
	if err := rc.store.Replace(key, expected, value, ttl); err != nil {
		log.Print("webhook store: ", err)
	}
}

// header joins a repeated header with ", ", which none of the checks lets through.
func header(r *http.Request, name string) string {
	return strings.Join(r.Header.Values(name), ", ")
}

func toJSON(fields map[string]string) string {
	text, _ := json.Marshal(fields)
	return string(text)
}
