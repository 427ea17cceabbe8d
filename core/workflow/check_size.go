package workflow

// count returns the steps and items that one execution of body has at least, if each
// step runs that no when can skip. The first to pass the limit is reported.
func (c *checker) count(body *Body) int {
	total := 0
	for _, s := range body.Steps {
		each := 1
		switch {
		case s.Attrs["when"] != nil:
		case s.Callee != nil:
			each += s.Callee.instances
		case s.Body != nil:
			each += c.count(s.Body)
		}
		s.Instances = each
		if over := s.Attrs["for_each"]; s.MayBeSkippedByNeeds() {
			total++
		} else if over == nil {
			total += each
		} else if total++; over.Static.IsKnown() && over.Static.CanIterateElements() {
			total += each * over.Static.LengthInt()
		}
		if total > MaxInstances {
			c.Errorf(s.Range, "Too many steps", "With this step, its items and the steps inside it, a run is over the limit of %d steps, items and passes. Group items with chunklist(), or split the work over several runs.", MaxInstances)
			return 0
		}
	}
	return total
}
