"""Tables, figures and HTML, drawn from saved results alone."""
