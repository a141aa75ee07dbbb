"""One self-contained HTML page of figures and plots. It holds no subject's image unless asked."""
