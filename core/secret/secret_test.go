package secret

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

func vaultOf(t *testing.T, values map[string]string) *Vault {
	t.Helper()
	var names []string
	for name, value := range values {
		t.Setenv(name, value)
		names = append(names, name)
	}
	return Open(t.TempDir(), names, nil)
}

func TestMaskingIsCompleteAndReversible(t *testing.T) {
	vault := vaultOf(t, map[string]string{"A": `hun"ter<2é`, "B": "secret:plain", "C": "x[secret:A]y"})
	pieces := rapid.SampledFrom([]string{`hun"ter<2é`, "hun", "secret:plain", "x", "y", "[", "]", ":", "[secret:", "[secret:A]", "\\", "\n"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		masked := vault.Mask(text)
		if strings.Contains(masked, "ter<2") || strings.Contains(masked, "plain") {
			t.Fatalf("a secret is left in %q", masked)
		}
		if Show(masked) != vault.Hide(text) {
			t.Fatalf("shown as %q, but hidden as %q", Show(masked), vault.Hide(text))
		}
		data, _ := json.Marshal(text)
		if back, err := vault.UnmaskJSON(vault.MaskJSON(data)); err != nil || string(back) != string(data) {
			t.Fatalf("%s came back as %s, %v", data, back, err)
		}
		stream, streamed := vault.NewStream(), ""
		for rest := []rune(text); len(rest) > 0; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			streamed, rest = streamed+stream.Next(string(rest[:size])), rest[size:]
		}
		if streamed += stream.Rest(); streamed != vault.Hide(text) {
			t.Fatalf("streamed as %q, but hidden as %q", streamed, vault.Hide(text))
		}
	})
}

func TestPartsThatGiveASecretAwayAreMasked(t *testing.T) {
	const token, line = "a token/of+some length", "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
	vault := vaultOf(t, map[string]string{"TOKEN": token, "KEY": "-----BEGIN\n" + line + "\n-----END\n"})
	texts := []string{"    " + line + "\r\n", "a+token%2Fof%2Bsome+length"}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		texts = append(texts, base64.StdEncoding.EncodeToString([]byte(user+token+"\n")))
	}
	for _, text := range texts {
		masked := vault.Mask(text)
		if back, err := vault.Unmask(masked); !strings.Contains(masked, opener) || back != text || err != nil {
			t.Errorf("%q was masked as %q, and came back as %q, %v", text, masked, back, err)
		}
	}
}

func TestSecretInAJSONNumber(t *testing.T) {
	const data = `{"pin":48151623,"other":[-1e3,true,"[secret:#]7"]}`
	vault := vaultOf(t, map[string]string{"PIN": "48151623"})
	masked := vault.MaskJSON([]byte(data))
	if shown := string(ShowJSON(masked)); shown != strings.Replace(data, "48151623", `"[secret:PIN]"`, 1) {
		t.Errorf("shown as %s", shown)
	}
	if back, err := vault.UnmaskJSON(masked); string(back) != data || err != nil {
		t.Errorf("came back as %s, %v", back, err)
	}
	if _, err := vaultOf(t, map[string]string{"PIN": "words"}).UnmaskJSON(masked); err == nil || strings.Contains(err.Error(), "words") {
		t.Errorf("want an error without the value, got %v", err)
	}
}

func TestOnlyWhatLooksLikeASecretIsMaskedUnasked(t *testing.T) {
	for entry, masked := range map[string]bool{
		"NPM_TOKEN=npm_a1b2c3d4e5f6": true, "db_password=correct horse 9": true, "DATABASE_URL=mysql://app:a1b2c3d4e5f6@db.invalid/shop": true,
		"POSTGRES_PASSWORD=postgres": false, "DATABASE_URL=postgres://postgres:postgres@localhost": false, "JIRA_ISSUE_KEY=PLATFORM-12345": false,
		"MAX_TOKEN=100000000000": false, "TLS_PRIVATE_KEY=/etc/ssl/key2.pem": false, "GIT_COMMIT=0af7651916cd43dd8448": false, "MAESTRO_STEP_KEY=3f9a0c51d2e7/deploy": false,
	} {
		t.Run(entry, func(t *testing.T) {
			name, value, _ := strings.Cut(entry, "=")
			t.Setenv(name, value)
			vault := vaultOf(t, nil)
			text := vault.Mask(value)
			if back, err := vault.Unmask(text); (text != value) != masked || back != value || err != nil {
				t.Errorf("it was masked as %q, and came back as %q, %v", text, back, err)
			}
			if _, err := vault.Get(name); err == nil {
				t.Error("a workflow that does not name it can get it")
			}
			t.Setenv(name, "")
			if _, err := vaultOf(t, nil).Unmask(text); masked && (err == nil || !strings.Contains(err.Error(), name+" is not set")) {
				t.Errorf("without it, a resume gives %v", err)
			}
		})
	}
}

func TestDistinctiveSparesWordsNumbersAndWhatIsMeant(t *testing.T) {
	vault := vaultOf(t, map[string]string{"PIN": "test", "CHAT": "123456789", "A": "same-value", "MEANT": "the same-value", "KEY": "another-value"})
	if got := vault.Distinctive("MEANT").Hide("test 123456789 the same-value another-value"); got != "test 123456789 the same-value [secret:KEY]" {
		t.Errorf("got %q", got)
	}
}

func TestSecretThatSharesACharacterWithItsNeighbours(t *testing.T) {
	for name, c := range map[string]struct{ before, secret, after string }{
		"start": {"\xf4\x8f", "\xa2\xa2hunter2", ""},
		"end":   {"", "hunter2\xe9", "\xa9\xa9"},
		"both":  {"\xf0", "\x9f\x98\x80\x80hunter2\xe9\xf0\x9f\x98", "\x80"},
	} {
		t.Run(name, func(t *testing.T) {
			vault := vaultOf(t, map[string]string{"K": c.secret})
			text := rawtext.Encode(c.before + c.secret + c.after)
			masked, stream := vault.Mask(text), vault.NewStream()
			for _, shown := range []string{masked, stream.Next(text) + stream.Rest()} {
				if strings.Contains(shown, "hunter2") {
					t.Errorf("the secret is left in %q", shown)
				}
			}
			if back, err := vault.Unmask(masked); back != text {
				t.Errorf("%q came back as %q: %v", masked, back, err)
			}
		})
	}
}
