package tame

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

// Tamed code can be stopped, and otherwise does what the original does.
func FuzzCode(f *testing.F) {
	const add, below9, store = "\x6a", "\x41\x09\x49", "\x36\x02\x00"
	f.Add("\x03\x40"+getDepth+opOne+add+setDepth+getDepth+below9+"\x0d\x00"+opEnd+opEight+getDepth+store, "")
	f.Add(opZero+opOne+op1024+"\xfc\x0b\x00", "\x02"+activeAt+"\x05\x0b\x01a"+activeAt+"\x01\x0b\x02bc")
	f.Add(forever(opZero+opZero+op1024+"\xfc\x0a\x00\x00"), "")
	f.Fuzz(func(t *testing.T, code, data string) {
		original := parts{code: code, data: data}.assemble()
		tamed, err := Module(original)
		if err != nil {
			return
		}
		engine := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfig().WithMemoryLimitPages(300))
		defer engine.Close(t.Context())
		if _, err := engine.CompileModule(t.Context(), original); err != nil {
			return
		}
		run := func(binary []byte) (outcome string, stopped bool) {
			instance, err := engine.InstantiateWithConfig(t.Context(), binary, wazero.NewModuleConfig().WithName(""))
			if err != nil {
				return "no instance", false
			}
			timer := time.AfterFunc(20*time.Millisecond, func() {
				if stop, ok := instance.ExportedGlobal(Stop).(api.MutableGlobal); ok {
					stop.Set(api.EncodeI32(-1))
				}
			})
			_, err = instance.ExportedFunction("run").Call(t.Context())
			start, _ := instance.Memory().Read(0, 1<<16)
			return fmt.Sprintf("trap %t, global %d, memory %x", err != nil, instance.ExportedGlobal("depth").Get(), sha256.Sum256(start)),
				!timer.Stop() || err != nil && strings.Contains(err.Error(), "stack overflow")
		}
		if got, stopped := run(tamed); !stopped {
			if want, _ := run(original); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}
