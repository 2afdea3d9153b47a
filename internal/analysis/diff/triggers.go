package diff

// triggers compares what starts runs with no token. No edit of one is known to start fewer.
func (p *pair) triggers(was, is object) {
	for _, name := range allKeys(was, is) {
		switch at, a, b := p.at("trigger", name), p.was.Trigger(name), p.is.Trigger(name); {
		case a == nil:
			at.text(More, "it", "", b.String())
		case b == nil:
			at.text(Less, "it", a.String(), "")
		default:
			at.asWritten(was.at(name), is.at(name), allKeys(was.at(name), is.at(name))...)
		}
	}
}
