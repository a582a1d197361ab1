package definitions

import (
	"embed"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

//go:embed texts
var textFiles embed.FS

var texts = dialog.LoadTexts(textFiles, "en")

const swordPrice = 100

var (
	gold   = nodes.StateVar[int64]("gold", 0).GameSet()
	trader = texts.Speaker("merchant")
)

var merchant = dialog.New("merchant",
	trader.Hub("greeting",
		dialog.Choice("buy", nodes.Selector(
			nodes.Sequence(
				nodes.Request("payment", "gold.take", events.Data{"amount": swordPrice}, 30*time.Second),
				nodes.Emit("sword", "reward.grant", events.Data{"item": "sword"}),
				trader.Says("purchase_complete"),
			),
			trader.Says("insufficient_funds"),
		)).EnabledIf(func(c nodes.Context) bool { return gold.Get(c) >= swordPrice }),
		dialog.Choice("story", trader.Says("story")).Once(),
		dialog.Choice("leave", dialog.End("farewell")),
	).Args(events.Data{"gold": gold, "price": swordPrice}).Plural("gold"),
)

func dialogs() []nodes.Definition { return []nodes.Definition{gold, merchant} }
