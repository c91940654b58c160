import "ops.spec"
