"""Code that exists only to open files that earlier releases stored."""
