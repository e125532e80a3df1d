hc_add_tool(hc-translate)
