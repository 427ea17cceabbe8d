//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/internal/standin/botapi"
	"github.com/maestro-workflows/maestro/workflows"
)

// The users on the list are 1 to 9. A private chat has its user's id.
const telegramStranger, telegramGroup = 666, -100123

// botProject serves a bot, whose model echoes the newest message unless it is told otherwise.
type botProject struct {
	*project
	api   *botapi.Server
	model *standin.Server
}

func newBotProject(t *testing.T, replies map[string]func() standin.Reply) *botProject {
	t.Parallel()
	p := newProject(t, nil)
	model := standin.Start(t, func(request standin.Request) standin.Reply {
		said := newestText(request)
		for cue, reply := range replies {
			if strings.Contains(said, cue) {
				return reply()
			}
		}
		return standin.Reply{Text: "echo " + said}
	})
	p.env = append(p.env, standinEnv(model)...)
	b := withBot(p)
	b.model = model
	return b
}

func withBot(p *project) *botProject {
	b := &botProject{project: p, api: botapi.Start(p.t)}
	p.env = append(p.env, "TELEGRAM_BOT_TOKEN="+botapi.Token, "LOG_LEVEL=debug")
	p.write("maestro.hcl", p.read("maestro.hcl")+fmt.Sprintf("\nchannel \"telegram\" {\n  allow = [1, 2, 3, 4, 5, 6, 7, 8, 9]\n  api_url = %q\n}\n", b.api.URL))
	p.t.Cleanup(func() {
		// A restarted channel knows neither what it last showed nor how much it has just sent.
		excused := func(refusal string) bool {
			return len(b.api.Calls("getMe")) > 1 && (strings.Contains(refusal, "not modified") || strings.Contains(refusal, "Too Many"))
		}
		if broken := slices.DeleteFunc(b.api.Refusals(), excused); len(broken) > 0 {
			p.t.Errorf("Telegram would refuse: %q", broken)
		}
	})
	return b
}

func saying(text string) func() standin.Reply {
	return func() standin.Reply { return standin.Reply{Text: text} }
}

// gated is a reply that waits to be released. reached says that the model was asked for it.
func gated(t *testing.T, text string) (reply func() standin.Reply, reached func() bool, release func()) {
	var asked atomic.Bool
	gate := make(chan struct{})
	return func() standin.Reply {
		asked.Store(true)
		select {
		case <-gate:
		case <-t.Context().Done():
		}
		return standin.Reply{Text: text}
	}, asked.Load, sync.OnceFunc(func() { close(gate) })
}

func (b *botProject) with(chat int64, text string) []botapi.Message {
	return slices.DeleteFunc(b.api.Messages(chat), func(m botapi.Message) bool { return !strings.Contains(m.Text, text) })
}

// await returns the first message that has text.
func (b *botProject) await(chat int64, text string) botapi.Message {
	b.t.Helper()
	if !eventually(func() bool { return len(b.with(chat, text)) > 0 }) {
		b.t.Fatalf("no message has %q: %.3000s", text, fmt.Sprint(b.api.Messages(chat)))
	}
	return b.with(chat, text)[0]
}

// settle returns once the messages that a chat has got so far are recorded, and those that were due are sent.
func (b *botProject) settle(chat int64) {
	b.t.Helper()
	mark := fmt.Sprint("/mark", time.Now().UnixNano())
	b.api.Send(botapi.Incoming{User: 1, Chat: chat, Text: mark + "@" + botapi.Username})
	b.await(chat, mark)
}

// wantTexts checks that a chat has one message for each text, and no others but those of settle.
func (b *botProject) wantTexts(chat int64, texts ...string) {
	b.t.Helper()
	b.await(chat, texts[len(texts)-1])
	b.until("all have come", func() bool { return len(b.api.Messages(chat)) >= len(texts) })
	b.settle(chat)
	got := slices.DeleteFunc(b.api.Messages(chat), func(m botapi.Message) bool { return strings.Contains(m.Text, "/mark") })
	if !slices.EqualFunc(got, texts, func(m botapi.Message, text string) bool { return strings.Contains(m.Text, text) }) {
		b.t.Errorf("chat %d has %.3000s, want %q", chat, fmt.Sprint(got), texts)
	}
}

func (b *botProject) press(user int64, m botapi.Message, button botapi.Button) (toast string) {
	b.t.Helper()
	id := b.api.Press(user, m, button)
	b.until("the press is answered", func() (answered bool) {
		toast, answered = b.api.Toast(id)
		return answered
	})
	return toast
}

func TestTelegramRepliesArriveWhole(t *testing.T) {
	prose, code := strings.Repeat("A sentence with 😀 and 👍🏽 in it. ", 130), strings.Repeat("\tif a < b && c_d { emit(\"😀\") }\n", 200)
	const odd = "a_b https://x.example/a_b/_c_ <x> & *"
	b := newBotProject(t, map[string]func() standin.Reply{
		"long": saying(prose + "\n\n```go\n" + code + "```\n\nThe end."), "odd": saying(odd + "\n```\nx_y <z>"), "styled": saying("**bold** words"),
		"broken": func() standin.Reply { return standin.Reply{Status: 400, Error: "the model objects"} }, "silent": saying(" "),
	})
	b.api.Intercept(func(c botapi.Call) *botapi.Failure {
		if c.Int("chat_id") == 3 && c.Params.Has("entities") {
			return &botapi.Failure{Code: 400, Description: "Bad Request: ENTITIES_TOO_LONG"}
		}
		return nil
	})
	b.serve()
	for i, text := range []string{"long", "odd", "styled", "broken", "first"} {
		b.api.Say(int64(i+1), text)
	}
	b.api.Say(5, "second")
	b.api.Say(5, "/usr/bin/third")
	for range 7 { // more than a burst
		b.api.Say(6, "/help")
	}

	b.await(1, "The end.")
	var whole string
	for _, m := range b.api.Messages(1) {
		if whole += m.Text + " "; m.Preview || strings.Contains(m.Text, "emit") && (len(m.Entities) != 1 || m.Entities[0].Language != "go") {
			t.Errorf("a part has a preview, or its code has the entities %v", m.Entities)
		}
	}
	if !slices.Equal(strings.Fields(whole), strings.Fields(prose+code+"The end.")) {
		t.Errorf("the parts do not add up to the reply: %s", whole)
	}
	b.wantTexts(2, odd+"\n\nx_y <z>")
	b.wantTexts(3, "bold words")
	b.wantTexts(4, "the model objects")
	b.wantTexts(5, "echo first", "echo second", "echo /usr/bin/third")
	b.wantTexts(6, slices.Repeat([]string{"/status"}, 7)...)
}

func TestTelegramReplyGrows(t *testing.T) {
	final, _, release := gated(t, "Here **it** is.")
	var b *botProject
	b = newBotProject(t, map[string]func() standin.Reply{"go": func() standin.Reply {
		if len(b.model.Requests()) > 1 {
			return final()
		}
		return standin.Reply{Text: "Let me see.", ToolCalls: []standin.ToolCall{{Name: "delegate_to_agent", Input: []byte(`{"agent_name": "personal-assistant", "message": "go"}`)}}}
	}})
	s := b.serve()
	b.api.Say(1, "go")
	draft := b.await(1, "Let me see.")
	b.settle(1)
	s.kill()
	b.serve()
	release()
	b.wantTexts(1, "Here it is.")
	if m := b.await(1, "Here it is."); m.ID != draft.ID || m.Preview || len(b.api.Calls("sendChatAction")) == 0 {
		t.Errorf("the draft %v became %v, with %d signs of typing", draft, m, len(b.api.Calls("sendChatAction")))
	}
}

func TestTelegramAnswersOnlyWhatIsForIt(t *testing.T) {
	b := newBotProject(t, nil)
	s := b.serve()
	for range 3 {
		b.api.Say(telegramStranger, "/run release")
	}
	b.api.Send(botapi.Incoming{User: 2, More: botapi.Object{"photo": []botapi.Object{{"file_id": "f"}}}})
	b.api.Send(botapi.Incoming{User: 2, More: botapi.Object{"sticker": botapi.Object{"file_id": "f"}}})
	b.api.Send(botapi.Incoming{User: 2, More: botapi.Object{"new_chat_title": "A title"}})
	b.api.Send(botapi.Incoming{User: 2, Text: "unreadable", More: botapi.Object{"forward_origin": botapi.Object{"type": "of_tomorrow"}, "date": "soon"}})
	b.api.Push("edited_message", botapi.Object{"message_id": 1, "chat": botapi.Object{"id": 2, "type": "private"}, "from": botapi.Object{"id": 2}, "text": "edited"})
	b.api.Send(botapi.Incoming{User: 2, Text: "/clear", More: botapi.Object{"forward_origin": botapi.Object{"type": "hidden_user", "sender_user_name": "Someone"}}})
	for _, text := range []string{"chatter", "/status@other_bot", "/roll", "@standin_bot_two hello", "mail me@standin_bot"} {
		b.api.Send(botapi.Incoming{User: 1, Chat: telegramGroup, Topic: 7, Text: text})
	}
	b.api.Send(botapi.Incoming{User: telegramStranger + 1, Chat: telegramGroup, Text: "chatter"})
	asked := b.api.Send(botapi.Incoming{User: 1, Chat: telegramGroup, Topic: 7, Text: "@Standin_Bot, apples"})
	reply := b.await(telegramGroup, "echo apples")
	b.api.Send(botapi.Incoming{User: 3, Chat: telegramGroup, Topic: 8, Text: "pears", ReplyTo: &reply})
	other := b.await(telegramGroup, "echo pears")

	b.wantTexts(telegramGroup, "echo apples", "echo pears")
	if reply.Topic != 7 || reply.ReplyTo != asked || other.Topic != 8 {
		t.Errorf("the replies went astray: %v, %v", reply, other)
	}
	b.wantTexts(2, "only text", "only text", "echo /clear")
	b.wantTexts(telegramStranger, "You are not on this bot's allow list. Your user id is 666.")
	wantParts(t, s.log(), "allow = [666]")
	if requests := b.model.Requests(); len(requests) != 3 || strings.Contains(requests[2].Text(), "apples") {
		t.Errorf("%d model calls, or one topic saw another's messages", len(requests))
	}
	wantParts(t, strings.Join(strings.Fields(b.run(0, "list", "--json", "--kind", "chat").stdout.String()), ""), `"session":"telegram:-100123:8","user":"telegram:3"`)
}

func TestTelegramBearsWithTrouble(t *testing.T) {
	b := newBotProject(t, nil)
	var polls, limited, dropped atomic.Int32
	b.api.Intercept(func(c botapi.Call) *botapi.Failure {
		switch chat := c.Int("chat_id"); {
		case c.Method == "getUpdates" && polls.Add(1) <= 3:
			return []*botapi.Failure{
				{}, {Code: 409, Description: "Conflict: terminated by other getUpdates request"}, {Code: 502, Description: "no route to /bot" + botapi.Token},
			}[polls.Load()-1]
		case c.Method != "sendMessage":
		case chat == 1:
			<-t.Context().Done()
			return &botapi.Failure{}
		case chat == 2:
			return &botapi.Failure{Code: 429, Description: "Too Many Requests: retry after 600", RetryAfter: 600}
		case chat == 3 && limited.Add(1) == 1:
			return &botapi.Failure{Code: 429, Description: "Too Many Requests: retry after 2", RetryAfter: 2}
		case chat == 4 && dropped.Add(1) <= 2:
			return &botapi.Failure{}
		case chat == 5:
			return &botapi.Failure{Code: 403, Description: "Forbidden: bot was blocked by the user"}
		}
		return nil
	})
	s := b.serve()
	for user := range int64(6) {
		b.api.Say(user+1, "/help")
	}
	for _, chat := range []int64{6, 4, 3} {
		b.wantTexts(chat, "/status")
	}
	sends := func(chat int64) []botapi.Call {
		return slices.DeleteFunc(b.api.Calls("sendMessage"), func(c botapi.Call) bool { return c.Int("chat_id") != chat })
	}
	if again := sends(3); again[1].Time.Sub(again[0].Time) < 2*time.Second || len(sends(2)) != 1 || len(sends(5)) != 1 {
		t.Error("a message was tried again too soon, or in vain")
	}
	wantParts(t, s.log(), "another program polls", "failed to execute POST request to getUpdates", "bot was blocked")

	// A revoked token stops the channel, and what was not sent goes out once it is mended.
	polled := len(b.api.Calls("getUpdates"))
	b.api.Intercept(func(c botapi.Call) *botapi.Failure {
		if c.Method == "getUpdates" && len(b.api.Calls("getUpdates")) > polled {
			return &botapi.Failure{Code: 401, Description: "Unauthorized"}
		}
		return nil
	})
	b.api.Say(6, "/help")
	s.awaitLog("refuses the bot's token")
	s.stop()
	if _, key, _ := strings.Cut(botapi.Token, ":"); strings.Contains(s.log(), key) {
		t.Error("the token is in the log")
	}
	b.api.Intercept(nil)
	b.serve()
	b.wantTexts(2, "/status")
}

func TestTelegramLosesAndRepeatsNothing(t *testing.T) {
	slow, reached, release := gated(t, "slow answer")
	b := newBotProject(t, map[string]func() standin.Reply{"slow": slow})
	b.write("workflows/count.hcl", `step "add" { shell = "echo x >> count" }`)
	// These are stored and answered, but never confirmed.
	b.api.Intercept(func(c botapi.Call) *botapi.Failure {
		if c.Int("offset") > 0 {
			return &botapi.Failure{}
		}
		return nil
	})
	s := b.serve()
	b.api.Say(1, "/clear")
	b.api.Say(1, "apples")
	b.api.Say(2, "/run count")
	b.wantTexts(1, "cleared", "echo apples")
	b.wantTexts(2, "Started count", "completed")
	s.kill()
	if b.api.Unconfirmed() < 3 {
		t.Fatal("the updates were confirmed")
	}

	// These are confirmed, but one is not answered yet, and the other's answer cannot be sent.
	b.api.Intercept(func(c botapi.Call) *botapi.Failure {
		if c.Int("chat_id") == 4 {
			return &botapi.Failure{}
		}
		return nil
	})
	s = b.serve()
	b.api.Say(3, "slow")
	b.api.Say(4, "stuck")
	b.until("all is confirmed", func() bool { return reached() && b.api.Unconfirmed() == 0 })
	s.awaitLog("cannot send a message yet")
	s.kill()

	release()
	b.api.Intercept(nil)
	b.api.Renumber(50) // as after a quiet week
	b.api.Say(1, "pears")
	b.serve()
	b.wantTexts(1, "cleared", "echo apples", "echo pears")
	b.wantTexts(2, "Started count", "completed")
	b.wantTexts(3, "slow answer")
	b.wantTexts(4, "echo stuck")
	remembered := slices.ContainsFunc(b.model.Requests(), func(r standin.Request) bool {
		return strings.Contains(r.Text(), "apples") && strings.Contains(r.Text(), "pears")
	})
	if b.read("count") != "x\n" || !remembered {
		t.Errorf("a command was repeated: count is %q, and the history was kept: %v", b.read("count"), remembered)
	}
}

func TestTelegramCancelOvertakesClear(t *testing.T) {
	slow, reached, _ := gated(t, "never")
	b := newBotProject(t, map[string]func() standin.Reply{"slow": slow})
	b.serve()
	b.api.Say(1, "slow")
	b.until("the turn is under way", reached)
	b.api.Say(1, "/clear")
	b.api.Say(1, "after")
	b.settle(2)
	b.api.Say(1, "/cancel")
	b.await(1, "Cancelled.")
	b.await(1, "cleared")
	b.await(1, "echo after")
	if requests := b.model.Requests(); len(requests) != 2 || strings.Contains(requests[1].Text(), "slow") {
		t.Error("the message after /clear saw the one before it")
	}
}

const askingRelease = `
step "approve" {
  ask     = "Release <it> & *now*?"
  returns = bool
}

step "note" {
  when    = step.approve.output
  ask     = "How many?"
  returns = number
}

output "count" {
  value = "shipped ${step.note.output}"
}
`

func TestTelegramApprovesAfterAKill(t *testing.T) {
	b := newBotProject(t, nil)
	b.write("workflows/release.hcl", askingRelease)
	s := b.serve()
	b.api.Say(1, "/run release")
	question := b.await(1, "Release <it> & *now*?")
	b.settle(1)
	s.kill()

	s = b.serve()
	yes, no := question.Buttons[0], question.Buttons[1]
	wantParts(t, b.press(telegramStranger, question, no), "Your user id is 666")
	wantParts(t, b.press(1, question, botapi.Button{Data: strings.Replace(no.Data, ":1", ":2", 1)}), "no longer")
	wantParts(t, b.press(1, question, yes), "Answered")
	second := b.await(1, "How many?")
	if closed := b.await(1, "Answered: yes"); closed.ID != question.ID || closed.Buttons != nil {
		t.Errorf("the question became %v", closed)
	}
	wantParts(t, b.press(1, question, no), "no longer")
	b.settle(1)
	b.api.Send(botapi.Incoming{User: 1, Text: "a few", ReplyTo: &second})
	b.await(1, "step note:")
	b.settle(1)
	s.stop()

	b.api.Send(botapi.Incoming{User: 1, Text: "3", ReplyTo: &second})
	b.serve()
	b.wantTexts(1, "Started release", "Answered: yes", "Answered: 3", "step note:", "Answered.", "shipped 3")
}

func TestTelegramTellsOfRunsThatOthersStart(t *testing.T) {
	b := newBotProject(t, map[string]func() standin.Reply{
		"please": func() standin.Reply {
			return standin.Reply{ToolCalls: []standin.ToolCall{{Name: "start_workflow", Input: []byte(`{"workflow": "pick"}`)}}}
		},
	})
	long := strings.Repeat("a long choice ", 10)
	b.write("workflows/pick.hcl", fmt.Sprintf("step \"pick\" {\n  ask = \"Which?\"\n  choices = [\"short\", %q]\n}\noutput \"picked\" { value = \"got ${step.pick.output}\" }\n", long))
	b.write("workflows/nightly.hcl", "step \"go\" { ask = \"Go?\" }\nstep \"check\" {\n  shell = \"exit $CODE\"\n  env = { CODE = step.go.output == \"\" ? 0 : 3 }\n}\n")
	config := b.read("maestro.hcl") + "agent \"orchestrator\" {\n  instructions = \"Start it.\"\n  tools = [\"start_workflow\"]\n}\n"
	b.write("maestro.hcl", config)
	s := b.serve()
	b.api.Say(1, "please")
	question := b.await(1, "Which?")
	wantParts(t, b.press(2, question, question.Buttons[1]), "Answered")
	b.await(1, "got "+strings.TrimSpace(long))
	s.stop()

	b.write("maestro.hcl", config+"trigger \"nightly\" {\n  cron = \"@every 1s\"\n  workflow = \"nightly\"\n  session = \"telegram:2\"\n}\n")
	s = b.serve()
	id := strings.TrimSuffix(strings.Fields(b.await(2, "Go?").Text)[2], ")")
	s.stop()
	b.run(0, "answer", id, "go", "from-a-terminal")
	b.write("maestro.hcl", config)
	b.serve()
	b.await(2, "(run "+id+"): failed")
	b.await(2, "Answered: from-a-terminal")
	b.settle(2)
	if told := b.with(2, id); len(told) != 2 || len(b.with(1, "got ")) != 1 {
		t.Errorf("something was told twice: %v, %v", told, b.api.Messages(1))
	}
}

func TestTelegramReachesClaudeCode(t *testing.T) {
	t.Parallel()
	d, claude := direct(t, agentRunners[0]), agentRunners[1]
	d.installCLIs(claude.program)
	b := withBot(d.project)
	d.lineUp(d.handTo(coder), d.use("clone_project", "repo_url", serveShop(t, nil)), d.use("claude_code", "task", "Add a file called new.txt."),
		calling(claude.write(d.path(shopClone+"new.txt"))), standin.Reply{Text: "I wrote it."}, standin.Reply{Text: "The shop has a new file."})
	b.serve()
	b.api.Say(1, "Add a file to the shop.")
	b.wantTexts(1, "The shop has a new file.")
	wantJSON(t, d.command("git", "-C", shopClone, "status", "--porcelain"), `"?? new.txt\n"`)
	if agent := d.model.Requests()[3].Header.Get("User-Agent"); !strings.HasPrefix(agent, "claude-cli/") {
		t.Errorf("the task was done by %s", agent)
	}
}

func TestTelegramSettings(t *testing.T) {
	t.Parallel()
	api := botapi.Start(t)
	p := newProject(t, nil)
	configure := func(settings string) {
		p.write("maestro.hcl", fmt.Sprintf("channel \"telegram\" {\n  api_url = %q\n  %s\n}\n", api.URL, settings))
	}
	configure("")
	wantParts(t, p.run(2, "serve").stderr.String(), "TELEGRAM_BOT_TOKEN")
	p.write(".env", "TELEGRAM_BOT_TOKEN="+botapi.Token+"\r\n")
	configure(`allow = [-100123]`)
	wantParts(t, p.run(2, "serve").stderr.String(), "a group needs no entry")
	configure(`allow = ["@someone"]`)
	wantParts(t, p.run(2, "serve").stderr.String(), "allow")

	configure("")
	p.serve().awaitLog("nobody may use the bot yet: write to @" + botapi.Username)
	api.Say(1, "/start")
	(&botProject{project: p, api: api}).await(1, "Your user id is 1.")
}

func TestTelegramIsShownNoLineOfABrokenFile(t *testing.T) {
	b := newBotProject(t, nil)
	b.write("workflows/note.hcl", `step "note" { shell = "true" }`)
	b.serve()
	b.write("maestro.hcl", b.read("maestro.hcl")+`channel "rest" { token = "private-words }`)
	for user, text := range map[int64]string{1: "Hello", 2: "/run note"} {
		b.api.Say(user, text)
		if told := b.await(user, "maestro.hcl:").Text; strings.Contains(told, "private-words") {
			t.Errorf("%s is answered with:\n%s", text, told)
		}
	}
}

func TestServerNamesTheChannelsThatAreOff(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{".agent_bridge/pending/note": "", ".env": "LOG_FORMAT=json\nTELEGRAM_BOT_TOKEN=" + botapi.Token})
	server := p.serve()
	server.awaitLog(`"msg":"the HTTP API is off`)
	server.awaitLog(`"msg":"TELEGRAM_BOT_TOKEN is set, but the bot is off`)
}

func TestTelegramCannotRunChatInAnotherSession(t *testing.T) {
	b := newBotProject(t, nil)
	own, err := fs.ReadFile(workflows.Workflows(), "chat.hcl")
	noError(t, err)
	b.write("workflows/chat.hcl", string(own))
	b.serve()
	b.api.Say(1, "/run chat session=telegram:2 prompt=What was said?")
	b.await(1, "started only by sending a message")
	b.api.Say(2, "Hello")
	b.await(2, "echo ")
}

// It asks no server, which would call Telegram itself if this broke.
func TestATokenAloneStartsNoBot(t *testing.T) {
	t.Setenv("TELEGRAM_BOT_TOKEN", botapi.Token)
	a := &app{service: &service.Service{}}
	a.service.Root = t.TempDir()
	wantJSON(t, a.impliedChannels(service.Declared{}), `["rest", "bridge"]`)
}
