package hookwax

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"
)

type vector struct {
	Name, Path, Body, Check, Work string
	Headers                       [][2]string
	Bytes                         []byte `json:"body_base64"`
	Status                        int
	Secure                        *bool
	Replayed                      bool
	StoreDown                     bool `json:"store_down"`
	Meanwhile                     *vector
}

type vectors struct {
	Secrets  []string
	Now      int64
	Requests []vector
}

type memoryStore struct {
	sync.Mutex
	entries map[string]string
	down    bool
	renewed chan struct{}
}

func (s *memoryStore) Add(key, value string, _ time.Duration) (string, error) {
	s.Lock()
	defer s.Unlock()
	if s.down {
		return "", errors.New("down")
	}
	existing := s.entries[key]
	if existing == "" {
		s.entries[key] = value
	}
	return existing, nil
}

func (s *memoryStore) Replace(key, expected, value string, ttl time.Duration) error {
	s.Lock()
	defer s.Unlock()
	switch {
	case s.entries[key] != expected:
	case ttl == 0:
		delete(s.entries, key)
	case value == expected:
		select {
		case s.renewed <- struct{}{}:
		default:
		}
	default:
		s.entries[key] = value
	}
	return nil
}

func load(t *testing.T) (all vectors, store *memoryStore) {
	text, err := os.ReadFile("../../vectors.json")
	if err != nil || json.Unmarshal(text, &all) != nil || len(all.Requests) == 0 {
		t.Fatal("cannot read the vectors: ", err)
	}
	return all, &memoryStore{entries: map[string]string{}, renewed: make(chan struct{})}
}

func (all vectors) send(t *testing.T, v vector, store *memoryStore) {
	work := "none"
	receiver, _ := New(all.Secrets, store, func(Event) error {
		if work = "runs"; v.Work == "fails" {
			work = "fails"
			return errors.New("the work failed")
		}
		if v.Meanwhile != nil {
			select {
			case <-store.renewed:
			case <-time.After(time.Minute):
				t.Error("slow work did not renew its claim")
			}
			all.send(t, *v.Meanwhile, store)
		}
		return nil
	})
	receiver.now = func() time.Time { return time.Unix(all.Now, 0) }
	receiver.renewEvery = 10 * time.Millisecond
	receiver.Secure = func(*http.Request) bool { return v.Secure == nil || *v.Secure }
	store.down = v.StoreDown
	request := httptest.NewRequest("POST", v.Path, bytes.NewReader(append(v.Bytes, v.Body...)))
	for _, pair := range v.Headers {
		request.Header.Add(pair[0], pair[1])
	}
	answer := httptest.NewRecorder()
	receiver.ServeHTTP(answer, request)

	var body map[string]string
	if err := json.Unmarshal(answer.Body.Bytes(), &body); err != nil {
		t.Fatal(err)
	}
	if answer.Code != v.Status || work != v.Work || (v.Status != 500 && body["check"] != v.Check) ||
		(answer.Header().Get("Idempotent-Replayed") == "true") != v.Replayed ||
		(answer.Header().Get("Retry-After") != "") != (v.Status == 503) ||
		(v.Status == 200 && body["event_id"] != request.Header.Get("Idempotency-Key")) {
		t.Errorf("got %d %v %v with work %q", answer.Code, answer.Header(), body, work)
	}
}

func TestVectors(t *testing.T) {
	all, store := load(t)
	for _, v := range all.Requests {
		t.Run(v.Name, func(t *testing.T) { all.send(t, v, store) })
	}
}

func TestUnusableSecretsAreRefusedAtTheStart(t *testing.T) {
	for _, secrets := range [][]string{nil, {""}, {"good", ""}} {
		if _, err := New(secrets, nil, nil); err == nil {
			t.Errorf("accepted %q", secrets)
		}
	}
}
