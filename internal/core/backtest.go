package core

// AdoptDigest gives a request the digest that it has in the original, of which r is a
// second deciding under another definition. A digest names the definition, so a recorded
// signature could not be checked otherwise. It is not for a run that is committed.
func (r *Run) AdoptDigest(original *Run, request string) {
	if own, signed := r.requests[request], original.requests[request]; own != nil && signed != nil {
		own.digest = signed.digest
	}
}
