"""Tables in, one validated data set out."""
