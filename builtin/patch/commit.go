package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl"
)

// maxFinishTime bounds the steps of a commit that are not given up when its call is.
const maxFinishTime = 2 * time.Minute

// committing keeps a recovery from overtaking a commit that outlasted its time-out.
var committing sync.Mutex

type commitArgs struct {
	Repo    string   `json:"repo"`
	Base    position `json:"base"`
	Tree    string   `json:"tree"`
	Diff    string   `json:"diff"`
	Message string   `json:"message"`
}

type committed struct {
	Commit string   `json:"commit"`
	Paths  []string `json:"paths"`
	// Left lists the paths that the user changed between a crash and its recovery.
	Left []string `json:"left,omitempty"`
}

// transaction is one call's commit. Its steps are: lock, objects, ref, files, index,
// unlock. The ref decides: before it moves recovery undoes, and after, it finishes.
type transaction struct {
	commitArgs
	commitLock
	call pawl.Call
}

func begin(ctx context.Context, call pawl.Call, args commitArgs) (*transaction, error) {
	r, err := openRepository(ctx, call, args.Repo)
	if err != nil {
		return nil, err
	}
	return &transaction{args, r.commitLock(call.Run, call.ID), call}, nil
}

func commit(ctx context.Context, call pawl.Call, args commitArgs) (*committed, error) {
	committing.Lock()
	defer committing.Unlock()
	if strings.TrimSpace(args.Message) == "" || !isText(args.Message) {
		return nil, pawl.Refuse(errors.New("the message is blank or holds NUL"))
	}
	t, err := begin(ctx, call, args)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	if earlier, err := t.settle(ctx); earlier != nil || err != nil {
		return earlier, err
	}
	s, err := t.repo.newStage(ctx, args.Base)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	defer s.Remove()
	changes, id, pack, err := t.prepare(ctx, s)
	if err != nil {
		return nil, pawl.Refuse(err)
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxFinishTime)
	defer cancel()
	problem := t.publish(ctx, s, changes, id, pack)
	if problem == nil {
		return t.finish(ctx, id)
	}
	// A git that failed may have moved the ref first.
	if made, err := t.settle(ctx); made != nil || err != nil {
		return made, err
	}
	return nil, pawl.Refuse(problem)
}

func (t *transaction) trailer() string { return "Pawl-Call: " + t.call.ID }

// prepare makes the commit in the stage, and packs what the repository lacks of it.
func (t *transaction) prepare(ctx context.Context, s *stage) (changes []change, id, pack string, err error) {
	result, err := s.replay(ctx, t.Tree, t.Diff)
	if err != nil {
		return nil, "", "", err
	} else if err := s.checkUnmodified(ctx, result.changes); err != nil {
		return nil, "", "", err
	}
	message := fmt.Sprintf("%s\n\nPawl-Run: %s\n%s\n", strings.TrimSpace(endLines(t.Message, "\n")), t.call.Run, t.trailer())
	if id, err = s.git.line(ctx, message, "commit-tree", "--no-gpg-sign", "-p", t.Base.Commit, t.Tree); err != nil {
		return nil, "", "", err
	}
	pack, err = s.git.run(ctx, id+"\n^"+t.Base.Commit+"\n", "pack-objects", "--revs", "--stdout", "--quiet", "--window=0")
	return result.changes, id, pack, err
}

// publish makes the first change to the repository, and ends by moving the ref.
func (t *transaction) publish(ctx context.Context, s *stage, changes []change, id, pack string) error {
	if err := t.lock(); err != nil {
		return err
	} else if err := t.repo.checkStillAt(ctx, t.Base); err != nil {
		return err
	} else if err := s.checkUnmodified(ctx, changes); err != nil {
		return err
	}
	g := t.repo.durable()
	if _, err := g.run(ctx, pack, "unpack-objects", "-q"); err != nil {
		return err
	} else if err := t.write("moving", id); err != nil {
		return err
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(t.Message), "\n")
	if _, err := g.run(ctx, "", "update-ref", "--no-deref", "-m", "pawl: "+subject, t.Base.Ref, id, t.Base.Commit); err != nil {
		if _, exited := errors.AsType[gitExit](err); exited {
			err = errors.Join(err, t.clearMoving()) // A git that exits by itself removes its locks.
		}
		return cmp.Or(t.repo.checkStillAt(ctx, t.Base), err)
	}
	return t.clearMoving()
}

func (r *repository) durable() git { return r.set("core.fsync", "all") }
