package workload

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/pki"
)

const (
	// CertificateLifetime is how long a certificate is valid.
	CertificateLifetime = 2160 * time.Hour
	// RenewAfter is the age at which a certificate is replaced.
	RenewAfter = CertificateLifetime * 2 / 3

	// tolerance is how far the operator's clock may go back before a
	// certificate from its future is replaced. It is within pki's backdating.
	tolerance = 30 * time.Minute

	issuedAnnotation = ownPrefix + "issued-at"
	digestAnnotation = ownPrefix + "certificates"
)

// certificate is one that a Secret must hold, and the keys under which it does.
type certificate struct {
	ca                        *pki.CA
	caFile, certFile, keyFile string
	leaf                      pki.Leaf
}

// certify adds the certificates to secret: those of existing if they are all
// still right, and otherwise new ones.
//
// It runs on every pass, so instead of verifying signatures it compares a digest
// of what was asked for, what was issued and when. That catches edits and
// accidents; whoever can forge it can read the CAs' keys as well.
func certify(secret, existing *corev1.Secret, now time.Time, want []certificate) error {
	for _, c := range want {
		if c.ca == nil {
			return fmt.Errorf("no CA for %s in Secret %s", c.certFile, secret.Name)
		}
		secret.Data[c.caFile] = c.ca.Pair().Cert
	}
	if existing != nil && young(existing.Annotations[issuedAnnotation], now) {
		for _, c := range want {
			secret.Data[c.certFile] = bytes.Clone(existing.Data[c.certFile])
			secret.Data[c.keyFile] = bytes.Clone(existing.Data[c.keyFile])
		}
		stamp(secret, existing.Annotations[issuedAnnotation], want)
		if secret.Annotations[digestAnnotation] == existing.Annotations[digestAnnotation] {
			return nil
		}
	}
	for _, c := range want {
		pair, err := c.ca.Issue(c.leaf, now, CertificateLifetime)
		if err != nil {
			return fmt.Errorf("%s in Secret %s: %w", c.certFile, secret.Name, err)
		}
		secret.Data[c.certFile], secret.Data[c.keyFile] = pair.Cert, pair.Key
	}
	stamp(secret, now.UTC().Format(time.RFC3339), want)
	return nil
}

func young(issuedAt string, now time.Time) bool {
	issued, err := time.Parse(time.RFC3339, issuedAt)
	age := now.Sub(issued)
	return err == nil && age > -tolerance && age < RenewAfter
}

func stamp(secret *corev1.Secret, issuedAt string, want []certificate) {
	digest := sha256.New()
	add := func(parts ...[]byte) {
		for _, part := range parts {
			digest.Write(append(strconv.AppendInt(nil, int64(len(part)), 10), ':'))
			digest.Write(part)
		}
	}
	add([]byte(issuedAt))
	for _, c := range want {
		l := c.leaf
		add(fmt.Appendf(nil, "%s %s %t %t", l.CommonName, strings.Join(l.Names, ","), l.Server, l.Client))
		add(secret.Data[c.caFile], secret.Data[c.certFile], secret.Data[c.keyFile])
	}
	secret.Annotations = map[string]string{
		issuedAnnotation: issuedAt,
		digestAnnotation: hex.EncodeToString(digest.Sum(nil)[:16]),
	}
}
