hc_add_tool(hc-opt)
