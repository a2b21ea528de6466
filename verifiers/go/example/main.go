// A receiver with its nonces and event ids in a PostgreSQL table.
//
//	go mod tidy
//	WEBHOOK_SECRETS=... DATABASE_URL=postgres://... PORT=3000 ALLOW_HTTP=1 go run ./example
package main

import (
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"example.com/receiver/hookwax"
	_ "github.com/lib/pq"
)

type sqlStore struct{ db *sql.DB }

const schema = `
	CREATE TABLE IF NOT EXISTS hookwax_keys (key text PRIMARY KEY, value text NOT NULL, expires timestamptz NOT NULL);
	CREATE INDEX IF NOT EXISTS hookwax_keys_expires ON hookwax_keys (expires)`

func (s sqlStore) Add(key, value string, ttl time.Duration) (existing string, err error) {
	// The primary key lets one caller win; a row that has expired counts as absent.
	err = s.db.QueryRow(`
		INSERT INTO hookwax_keys AS old VALUES ($1, $2, now() + make_interval(secs => $3))
		ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires WHERE old.expires <= now()
		RETURNING ''`, key, value, ttl.Seconds()).Scan(&existing)
	if err == sql.ErrNoRows {
		err = s.db.QueryRow(`SELECT value FROM hookwax_keys WHERE key = $1`, key).Scan(&existing)
	}
	return existing, err
}

func (s sqlStore) Replace(key, expected, value string, ttl time.Duration) error {
	_, err := s.db.Exec(`
		UPDATE hookwax_keys SET value = $3, expires = now() + make_interval(secs => $4) WHERE key = $1 AND value = $2`,
		key, expected, value, ttl.Seconds())
	return err
}

func (s sqlStore) sweep() {
	for range time.Tick(time.Minute) {
		if _, err := s.db.Exec(`DELETE FROM hookwax_keys WHERE expires <= now()`); err != nil {
			log.Print(err)
		}
	}
}

func main() {
	db, err := sql.Open("postgres", os.Getenv("DATABASE_URL"))
	if err == nil {
		db.SetMaxOpenConns(10)
		_, err = db.Exec(schema)
	}
	if err != nil {
		log.Fatal(err)
	}
	store := sqlStore{db}
	go store.sweep()

	secrets := strings.Split(os.Getenv("WEBHOOK_SECRETS"), ",")
	receiver, err := hookwax.New(secrets, store, func(event hookwax.Event) error {
		fmt.Println("handled", event.ID)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Only the proxy that ends TLS can reach this port, so its header can be believed.
	receiver.Secure = func(r *http.Request) bool {
		return r.Header.Get("X-Forwarded-Proto") == "https" || os.Getenv("ALLOW_HTTP") == "1"
	}

	// The receiver reads the raw body itself: put nothing that parses it in front.
	http.Handle("/webhooks", receiver)
	server := http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), ReadTimeout: 30 * time.Second}
	log.Fatal(server.ListenAndServe())
}
