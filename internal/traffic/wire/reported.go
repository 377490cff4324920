package wire

import "assay/internal/request"

// Reported classifies a failure that another client recorded, from its HTTP status, if it kept one,
// and its message. With no status, and no wording that says more, it is a ServerError.
func Reported(status int, message string) request.Outcome {
	if status >= 300 {
		return statusFailure(status, "", []byte(message)).outcome
	}
	return streamFailure([]byte(message)).outcome
}
