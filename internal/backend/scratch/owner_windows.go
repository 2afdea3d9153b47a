package scratch

func ownedByUser(string) bool { return true }
