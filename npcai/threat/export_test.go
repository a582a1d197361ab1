package threat

var (
	Effective     = List.effective
	Split         = List.split
	ThinkInterval = Brain.thinkInterval
)
