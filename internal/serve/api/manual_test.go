package api

import (
	"strconv"
	"testing"
)

func TestEveryFieldErrorAndRouteIsDescribed(t *testing.T) {
	spec := New(nil, "test", 0).Spec()
	for name, schema := range spec.Components.Schemas.Map() {
		for field, property := range schema.Properties {
			if property.Description == "" {
				t.Errorf("%s.%s has no description", name, field)
			}
		}
	}
	for _, op := range InOrder(spec) {
		if placeOf(op) < 0 {
			t.Errorf("%s has no example", op.OperationID)
		}
		for status := range op.Responses {
			if code, _ := strconv.Atoi(status); code >= 400 && Errors[code] == "" {
				t.Errorf("the error %s of %s has no description", status, op.OperationID)
			}
		}
	}
}
