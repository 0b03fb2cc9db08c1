"""The report: one offline page, and its charts as Plotly figures."""
