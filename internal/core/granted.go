package core

// Grant is an approval that no call has used. It lets one identical call through.
type Grant struct {
	// ID is the request's.
	ID        string
	Tool      string
	Args      map[string]any
	Approvers []string
	// Until, unless zero, is when it expires.
	Until int64
}

// Grants lists those that a call could use at a time. They share memory with the run.
func (r *Run) Grants(now int64) (grants []Grant) {
	if r.end != nil || r.cancelling {
		return nil
	}
	for _, q := range r.grants {
		if !passed(q.until, max(now, r.now)) {
			grants = append(grants, Grant{q.id, q.call.tool.Name, q.call.args, q.approvers(), q.until})
		}
	}
	return grants
}
