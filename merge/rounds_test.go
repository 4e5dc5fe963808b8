package merge_test

import (
	"fmt"
	"testing"

	"github.com/deltascd/deltascd/internal/tabletest"
	"github.com/deltascd/deltascd/merge"
)

// Files of neighbouring keys are read in the rounds that they reach, and files of mixed keys are copied.
func TestASpilledSnapshotMeetsEveryStoredKeyOnce(t *testing.T) {
	const keys, files, columns = 6000, 12, "shop string, id long, v string"
	key := func(n int) string { return fmt.Sprintf("shop %d|%d", n/1000, n%1000-500) }
	for name, fileOf := range map[string]func(n int) int{
		"neighbours": func(n int) int { return n * files / keys },
		"mixed":      func(n int) int { return n % files },
		"both":       func(n int) int { return n % 2 * (1 + n*(files-1)/keys) },
	} {
		t.Run(name, func(t *testing.T) {
			var loads [files][]string
			var snapshot, want []string
			for n := range keys {
				stored, first := n%13 != 0, key(n)+"|old|2026-01-01"
				switch gone := n < 700 || n >= keys-700 || n%7 == 0; {
				case gone && stored:
					want = append(want, first+"|2026-02-01|false")
				case gone:
				case stored && n%5 != 0:
					snapshot, want = append(snapshot, key(n)+"|old"), append(want, first+"|NULL|true")
				case stored:
					want = append(want, first+"|2026-02-01|false")
					fallthrough
				default:
					snapshot, want = append(snapshot, key(n)+"|new"), append(want, key(n)+"|new|2026-02-01|NULL|true")
				}
				if stored {
					loads[fileOf(n)] = append(loads[fileOf(n)], key(n)+"|old")
				}
			}

			table, options := tabletest.Open(t, t.TempDir(), nil), byID()
			options.Key, options.StartValue = []string{"shop", "id"}, "2026-01-01"
			for _, rows := range loads {
				_, err := merge.Apply(t.Context(), table, tabletest.Reader(t, columns, rows...), options)
				tabletest.Must(t, err)
			}
			var rounds int64
			options.StartValue, options.CloseMissing, options.MemoryLimit = "2026-02-01", true, 40_000
			options.Progress = func(step string, _, total int64) {
				if step == "Comparing spilled rows" {
					rounds = total
				}
			}
			_, err := merge.Apply(t.Context(), table, tabletest.Reader(t, columns, snapshot...), options)
			if err != nil || rounds < 6 {
				t.Fatalf("%d rounds: %v", rounds, err)
			}
			tabletest.RequireRows(t, table, want...)
		})
	}
}
