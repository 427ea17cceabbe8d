package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// wordyServer is an MCP server whose one tool answers with as many bytes as its first argument says.
const wordyServer = `
while read -r line; do
  id=${line#*'"id":'}; id=${id%%,*}
  begin() { printf '{"jsonrpc":"2.0","id":%s,%s' "$id" "$1"; }
  case $line in
  *'"method":"initialize"'*) begin '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
  *'"tools/list"'*) begin '"result":{"tools":[{"name":"talk","inputSchema":{"type":"object"}}]}' ;;
  *'"tools/call"'*) begin '"result":{"content":[{"type":"text","text":"'; head -c "$1" /dev/zero | tr '\0' a; printf '"}]}' ;;
  *'"id":'*) begin '"error":{"code":-32601,"message":"unknown"}' ;;
  *) continue ;;
  esac
  echo '}'
done`

// readingAgent is an ACP agent that asks for the end of a file, and fails with the refusal if it gets one.
const readingAgent = `
answer() { read -r line; n=$((n+1)); echo "{\"jsonrpc\":\"2.0\",\"id\":$n,\"result\":$1}"; }
answer '{"protocolVersion":1}'
answer '{"sessionId":"s"}'
read -r prompt
echo '{"jsonrpc":"2.0","id":"q","method":"fs/read_text_file","params":{"sessionId":"s","line":'"$1"',"path":"'"$PWD"'/text"}}'
read -r reply
case $reply in *'"content":"z"'*) ;; *) echo "$reply" >&2; exit 1 ;; esac
echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Read."}}}}'
echo '{"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn"}}'
read -r line`

// peerLimits are on what other programs send or ask for, and on what a folder holds.
func peerLimits() []statedLimit {
	return []statedLimit{
		{name: "an MCP message", under: 32*mib - 200, over: 8 * gib, code: 1, says: "32 MiB", long: "under", try: func(p *project, n int) []string {
			p.write("server.sh", wordyServer)
			return runsWorkflow("mcp \"m\" { command = [\"sh\", \"server.sh\", \"%d\"] }\nstep \"s\" { tool = \"m.talk\" }")(p, n)
		}},
		{name: "a file for an ACP agent", under: 16 * mib, over: 8 * gib, code: 1, says: "16 MiB", try: func(p *project, n int) []string {
			p.padded("text", n, "", "\n", "z")
			p.write("agent.sh", readingAgent)
			p.write("maestro.hcl", fmt.Sprintf("runner \"acp\" {\ncommand = [\"sh\", \"agent.sh\", \"%d\"]\ntrust = true\n}", min(n, gib)))
			p.write("w.hcl", `step "s" { prompt = "Read." }`)
			return []string{"run", "w.hcl", "--runner", "acp"}
		}},
		{name: "fileset", under: 1000, over: 1010, code: 1, says: "more than 1000000 items", long: "under over", try: func(p *project, thousands int) []string {
			for i := range thousands {
				first := p.path(fmt.Sprintf("many/%d/0", i))
				p.write(fmt.Sprintf("many/%d/0", i), "")
				for j := 1; j < 1000; j++ { // a link takes no inode
					noError(p.t, os.Link(first, filepath.Join(filepath.Dir(first), fmt.Sprint(j))))
				}
			}
			p.write("w.hcl", `output "o" { value = length(fileset("many", "**")) }`)
			return []string{"run", "w.hcl"}
		}},
	}
}
