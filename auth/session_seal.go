package auth

import (
	"fmt"
	"time"

	"saltgate/internal/base/seal"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/rights"
	"saltgate/internal/salt"
)

// sealLabel binds a sealed token to its row, so that an edit of the database cannot rename a user.
func sealLabel(record SessionRecord) string {
	return fmt.Sprintf("session %q %q %q", record.ID, record.Eauth, record.Name)
}

func tokenFields(token salt.Token) value.Map {
	fields := value.MapOf("token", token.Token, "groups", token.Groups, "expire", token.Expire.Unix())
	if token.HasAuthList {
		fields = fields.With("auth_list", token.AuthList)
	}
	return fields
}

func tokenOf(fields value.Map, record SessionRecord) salt.Token {
	expire, _ := fields.Int("expire")
	return salt.Token{
		Token: fields.Str("token"), Name: record.Name, Eauth: record.Eauth,
		Start: record.CreatedAt, Expire: time.Unix(expire, 0), Groups: fields.Strings("groups"),
		AuthList: fields.List("auth_list"), HasAuthList: fields.Has("auth_list"),
	}
}

// sealLogin returns what is stored of a session's login: a MessagePack map, whose keys must not change.
func sealLogin(key *seal.Key, record SessionRecord, login loginResult) ([]byte, error) {
	fields := tokenFields(login.Token)
	var masters value.Map
	for name, answer := range login.byMaster {
		masters = masters.With(name, tokenFields(answer.token).With("admission", int64(answer.admission)))
	}
	if masters != nil {
		fields = fields.With("masters", masters)
	}
	plain, err := value.EncodeMsgpack(fields)
	if err != nil {
		return nil, fmt.Errorf("encode session: %w", err)
	}
	return key.Seal(plain, sealLabel(record)), nil
}

func unsealLogin(key *seal.Key, record SessionRecord) (loginResult, error) {
	plain, err := key.Unseal(record.Sealed, sealLabel(record))
	if err != nil {
		return loginResult{}, fmt.Errorf("unseal session: %w", err)
	}
	decoded, err := value.DecodeMsgpack(plain)
	if err != nil {
		return loginResult{}, fmt.Errorf("decode session: %w", err)
	}
	fields, _ := decoded.(value.Map)
	login := loginResult{Token: tokenOf(fields, record)}
	if masters := fields.Map("masters"); masters != nil {
		login.byMaster = map[string]masterAnswer{}
		for _, master := range masters {
			answer := masters.Map(master.Key)
			admission, _ := answer.Int("admission")
			login.byMaster[master.Key] = masterAnswer{rights.Admission(admission), tokenOf(answer, record)}
		}
	}
	return login, nil
}
