package agentcli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
)

var errUnknownSession = errors.New("the CLI does not know the session")

// Run implements [sdk.Runner].
func (c CLI) Run(ctx context.Context, task sdk.Task, step sdk.Step) error {
	settings, err := c.settings(task.Setup)
	if err != nil {
		return err
	}
	if len(task.Messages) == 0 {
		return sdk.Permanentf("%s was given no prompt", c.Title)
	}
	if final, err := settle(ctx, &task, step); final || err != nil {
		return err
	}
	if task.MaxTurns > 0 && task.Turns >= task.MaxTurns {
		return outOfTurns(task)
	}
	if task.Temperature != nil {
		step.Emit(sdk.Event{Kind: sdk.EventNotice, Text: c.Title + " has no temperature setting, so the agent's is not used"})
	}
	if task.MaxTokens > 0 && c.MaxTokensVariable == "" {
		step.Emit(sdk.Event{Kind: sdk.EventNotice, Text: c.Title + " has no max_tokens setting, so the agent's is not used"})
	}
	task.Model = cmp.Or(task.Model, settings.Model)

	session, resumed := c.sessionOf(task)
	err = c.converse(ctx, task, step, settings, session, resumed)
	if errors.Is(err, errUnknownSession) {
		step.Emit(sdk.Event{Kind: sdk.EventNotice, Text: c.Title + " no longer has the session, so a new one is given the conversation"})
		return c.converse(ctx, task, step, settings, c.replace(session), false)
	}
	return err
}

// converse starts the CLI once, and commits what came of it.
func (c CLI) converse(ctx context.Context, task sdk.Task, step sdk.Step, settings settings, session session, resume bool) error {
	prompt := session.prompt(task.Messages)
	if strings.TrimSpace(prompt) == "" {
		return sdk.Permanentf("the prompt is empty: give the agent something to do")
	}
	allowance, err := step.Approve(ctx)
	if err != nil {
		return err
	}
	order := order{task: task, settings: settings, session: session, resume: resume, prompt: prompt, maxUSD: allowance.USD}
	l := takeWaiting(ctx, order)
	if l == nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		if l, err = c.newLaunch(ctx, order, false); err != nil {
			return err
		}
	}
	defer l.close()
	session.ID = l.session
	dialect, relay := l.dialect, l.relay
	relay.attach(ctx, step)

	open := func(own string) error {
		session.Open, session.Own = true, own
		return step.Commit(ctx, sdk.Turn{State: session.state()})
	}
	if !c.NamesSessions {
		if err := open(""); err != nil {
			return err
		}
	}
	report := &Report{
		cli: c, job: l.job, guard: l.guard, relay: relay, events: step, stop: relay.stop, open: open, awake: l.awake,
		meter: &meter{ctx: ctx, step: step, session: &session}, calls: map[string]call{},
	}
	ending, err := l.watch(settings.idle, report)
	if err != nil {
		return err
	}
	halted := relay.finish()
	dialect.Finish(report)
	if resume && report.answer == nil && (report.lost || c.UnknownSession != "" && strings.Contains(ending.stderr, c.UnknownSession)) {
		return errUnknownSession
	}

	turn := sdk.Turn{Usage: session.charge(report), Model: cmp.Or(report.Model, task.Model)}
	failure := cmp.Or(ctx.Err(), halted)
	if failure == nil && !relay.final.Load() {
		if failure = report.verdict(ending); failure == nil {
			turn.Message = report.answer
		}
	}
	if failure == nil {
		session.Answered, session.Open = len(prompts(task.Messages)), false
	}
	turn.State = session.state()
	return cmp.Or(step.Commit(context.WithoutCancel(ctx), turn), failure)
}

func outOfTurns(task sdk.Task) error {
	return sdk.Permanentf("the agent did not finish within max_turns = %d: raise max_turns, or give it less to do", task.MaxTurns)
}
