"""What `onward view` adds to the site: the server, and the private pages."""
