// Package threat is the brain of a classic MMO mob: a state machine over a threat
// list. It notices prey, fights whoever has angered it most, calls its friends,
// casts, patrols, roams and goes home.
//
// There is one mind, and a [Brain] configures it. Start from [Standard], [Leashed], [Merchant],
// [Guard], [KeepGuard], [Fear], [Friend], [Pet] or [ProcPet], change any field, and
// list the result among the definitions. [Hooks] and [State] add code of your own.
package threat
