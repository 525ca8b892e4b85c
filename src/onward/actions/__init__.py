"""One module per verb. The command line, the MCP server and the hook all call these."""
