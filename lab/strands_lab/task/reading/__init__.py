"""A task file, checked, as one `Example` for each case: its steps, and what each rests on."""
