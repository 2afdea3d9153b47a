package storetest

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

var findingTests = []test{
	{"terms find a run until they are replaced or erased", testTerms},
	{"lists by time, end state and urgency", testOrders},
	{"a pruned tree leaves its ids and its keys", testPrune},
}

// made creates a run that a function has described, with some terms.
func (f *fixture) made(id journal.RunID, describe func(*journal.Run), terms ...journal.Term) *draft {
	f.Helper()
	d := newDraft(id)
	describe(&d.run)
	commit := d.next("{}")
	commit.Terms = terms
	f.ok(d.send(f, f.store, commit))
	return d
}

// finds checks a list, and its count.
func (f *fixture) finds(filter journal.Filter, want string) {
	f.Helper()
	runs, err := f.store.Runs(f.Context(), filter)
	f.ok(err)
	var ids []string
	for _, run := range runs {
		ids = append(ids, string(run.ID))
	}
	f.equal(fmt.Sprintf("the list of %+v", filter), strings.Join(ids, " "), want)
	count, err := f.store.Count(f.Context(), filter)
	f.ok(err)
	f.equal("its count", count, len(runs))
}

func testTerms(f *fixture) {
	const large = 1<<47 - 1
	with := func(terms ...journal.Term) journal.Filter { return journal.Filter{Terms: terms} }
	a := f.made("a", func(r *journal.Run) { r.Labels, r.Why = `{"vendor":"globex"}`, "it broke" }, 1, 2)
	f.made("b", func(r *journal.Run) { r.Subject, r.Labels, r.Why = "ann", `{"name":"Ann"}`, "Ann left" }, 2, large)
	f.made("c", func(*journal.Run) {})
	f.holds(a)
	f.finds(with(2), "b a")
	f.finds(with(2, large), "b")
	f.finds(journal.Filter{Terms: []journal.Term{2}, Before: "b"}, "a")

	commit := a.next("{}")
	commit.Summary, commit.Terms = new(a.run.Summary), []journal.Term{2, 3}
	f.ok(a.send(f, f.store, commit))
	f.finds(with(1), "")
	f.finds(with(3, 2), "a")

	_, key, _ := ed25519.GenerateKey(nil)
	_, err := f.store.Erase(f.Context(), journal.EraseRequest{Subjects: []string{"ann"}, At: started, By: "dpo", Key: key, Status: "cancelled"})
	f.ok(err)
	f.finds(with(2), "a")
	erased, err := f.store.Run(f.Context(), "b")
	f.ok(err)
	f.equal("the text of an erased run", erased.Labels+erased.Why, "")

	f.ok(f.store.AddTerms(f.Context(), map[journal.RunID][]journal.Term{"a": {9}, "b": {9}, "c": {9}, "gone": {9}}))
	f.finds(with(9), "c")
}

func testOrders(f *fixture) {
	at := func(hours time.Duration) time.Time { return started.Add(hours * time.Hour) }
	f.made("a", func(r *journal.Run) { r.Started, r.NeedsPerson = at(3), true }, 7)
	f.made("b", func(r *journal.Run) { r.Started, r.NeedsPerson, r.Wake = at(1), true, at(9) }, 7)
	f.made("c", func(r *journal.Run) { r.Started, r.NeedsPerson, r.Wake = at(2), true, at(8) })
	f.made("d", func(r *journal.Run) { r.Started, r.NeedsPerson, r.Trial = at(2), true, true }, 7)
	f.made("e", func(r *journal.Run) { r.Machine, r.Status = "audit", "failed" })
	f.finds(journal.Filter{Since: at(2)}, "a d c")
	f.finds(journal.Filter{Since: at(1), Until: at(3), Before: "d"}, "c b")
	f.finds(journal.Filter{EndState: "lookup"}, "e")
	f.finds(journal.Filter{Urgent: true}, "c b a")
	f.finds(journal.Filter{Urgent: true, Skip: 1, Limit: 1}, "b")
	for _, few := range []bool{false, true} {
		f.finds(journal.Filter{Urgent: true, Terms: []journal.Term{7}, Few: few}, "b a")
		f.finds(journal.Filter{NeedsPerson: true, Terms: []journal.Term{7}, Few: few, Before: "d"}, "b a")
	}
	names, err := f.store.Machines(f.Context())
	f.ok(err)
	f.equal("the machines", names, []string{"audit", "refund"})
}

func testPrune(f *fixture) {
	kept := f.start("kept")
	top := f.made("top", func(*journal.Run) {}, 5)
	f.made("child", func(r *journal.Run) { r.Parent = "top" })
	f.made("grandchild", func(r *journal.Run) { r.Parent = "child" })
	commit := top.next("{}")
	commit.TakeKeys = []value.Digest{digest("paid")}
	f.ok(top.send(f, f.store, commit))

	f.ok(f.store.Prune(f.Context(), []journal.RunID{"top", "unknown"}))
	f.ok(f.connect().Check(f.Context())) // The latest record has gone, and that is no restore.
	f.finds(journal.Filter{}, "kept")
	for _, id := range []journal.RunID{"top", "grandchild"} {
		_, err := f.store.Run(f.Context(), id)
		f.is(err, journal.ErrPruned)
		again := newDraft(id)
		f.is(again.send(f, f.store, again.next("{}")), journal.ErrPruned)
	}
	taken, err := f.store.KeyTaken(f.Context(), digest("paid"))
	f.ok(err)
	f.equal("whether its key is taken", taken, true)
	for key, want := range map[string]journal.RunID{"paid": "top", "free": ""} {
		holder, err := f.store.KeyHolder(f.Context(), digest(key))
		f.ok(err)
		f.equal("the holder of "+key, holder, want)
	}
	f.holds(f.add(kept, "{}"))
	f.holds(f.start("next")) // It may get the pruned run's place, and must get nothing of that run's.
	f.finds(journal.Filter{Terms: []journal.Term{5}}, "")
}
