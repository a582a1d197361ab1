using Throughline;

using var game = new Client(Environment.GetEnvironmentVariable("THROUGHLINE_URL") ?? "http://127.0.0.1:8080");
var gold = 0;
game.On("reward.grant", command => gold += command.Data["gold"].AsInt32());

game.Send("player.42", "tree.start", new Data { ["tree"] = "wolf_hunt" });
game.Send("player.42", "talk", new Data { ["npc"] = "elder" });
for (var i = 0; i < 10; i++) { game.Send("player.42", "kill", new Data { ["creature"] = "wolf" }); }
game.Send("player.42", "talk", new Data { ["npc"] = "elder" });

while (gold == 0) { game.Update(); Thread.Sleep(16); } // the game loop
Console.WriteLine($"player.42 has {gold} gold");
