package definitions

// Barrow is the boss fight alone, which is much quicker than the whole game to restore at every step.
var Barrow = barrow
