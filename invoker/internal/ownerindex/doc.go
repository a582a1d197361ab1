// Package ownerindex keeps, for each place in a tree, the owners who are there in order of arrival.
//
// Writing a key for each move would cost as much as saving the owner. So a commit only adds one
// key to a log of changes, and many commits' changes are later sorted and merged into pages.
// Adding or removing an entry twice does no harm, so after a kill the log is simply merged again.
package ownerindex
