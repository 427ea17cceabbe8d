package render

import (
	"cmp"
	"io"

	"github.com/maestro-workflows/maestro/sdk"
)

// Tools writes a table of tools.
func Tools(w io.Writer, tools []sdk.ToolSpec, getenv func(string) string) {
	r := newReport(w, getenv)
	defer r.out.Flush()
	rows := make([][]span, len(tools))
	for i, tool := range tools {
		rows[i] = []span{{normal, label(tool.Name)}, {normal, string(cmp.Or(tool.Access, sdk.AccessNone))}, {faint, firstLine(tool.Description)}}
	}
	r.table([]column{{"NAME", false}, {"ACCESS", false}, {"DESCRIPTION", false}}, rows)
}
