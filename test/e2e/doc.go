// Package e2e holds the end-to-end tests, which run the operator from its chart
// in the lab. They need the build tag lab, and use the running lab if there is one.
//
// A test that keeps to its own namespace calls t.Parallel. One that touches a
// node, DNS, the CRD or the operator does not, and so runs alone.
package e2e
