package auth

// MayCallSomehow is a cheap filter: if it is false, so is [Principal.MayCall] for all arguments.
func (p *Principal) MayCallSomehow(client, function string) bool {
	return p.scope.allowsCall(client, function) && p.rights().mayCall(client, call{function: function, anyArguments: true})
}
