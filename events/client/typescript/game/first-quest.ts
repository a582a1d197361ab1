import { Client } from "@throughline-engine/client";

const client = new Client({
  url: process.env.THROUGHLINE_URL ?? "http://127.0.0.1:8080",
  onCommand({ owner, name, data }) {
    if (name === "reward.grant") console.log(owner, "gets", data);
    if (name === "tree.finished") void client.close();
  },
});

client.send("player.42", "tree.start", { tree: "wolf_hunt" });
client.send("player.42", "talk", { npc: "elder" });
for (let i = 0; i < 10; i++) client.send("player.42", "kill", { creature: "wolf" });
client.send("player.42", "talk", { npc: "elder" });
