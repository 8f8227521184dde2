package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"reflect"
	"slices"
)

// perMachine are the keys, beside paths, in which the gateways of a cluster may differ.
var perMachine = []string{"listen", "tls", "allow_plain_http", "trusted_proxies", "log", "cluster.postgres", "cluster.nats"}

// SharedDigests has, by key, a digest of each setting on which the gateways of a cluster must agree.
func (c Config) SharedDigests() map[string]string {
	digests := map[string]string{}
	addDigests(digests, "", reflect.ValueOf(c))
	return digests
}

func addDigests(digests map[string]string, prefix string, section reflect.Value) {
	for field, setting := range section.Fields() {
		key := prefix + field.Tag.Get("key")
		switch {
		case !isShared(field), slices.Contains(perMachine, key):
		case isSection(field.Type):
			addDigests(digests, key+".", setting)
		default:
			hash := sha256.New()
			writeShared(hash, setting)
			digests[key] = hex.EncodeToString(hash.Sum(nil)[:8])
		}
	}
}

func isShared(field reflect.StructField) bool {
	return field.Tag.Get("key") != "" && field.Tag.Get("as") != "path"
}

func writeShared(w io.Writer, setting reflect.Value) {
	switch {
	case isSection(setting.Type()):
		for field, item := range setting.Fields() {
			if isShared(field) {
				writeShared(w, item)
			}
		}
	case setting.Kind() == reflect.Pointer && !setting.IsNil():
		writeShared(w, setting.Elem())
	case setting.Kind() == reflect.Slice:
		fmt.Fprint(w, setting.Len())
		for i := range setting.Len() {
			writeShared(w, setting.Index(i))
		}
	default:
		fmt.Fprintf(w, "%q", fmt.Sprint(setting))
	}
}
