"""The offline model, the requests that it reads, and the steps that describe its replies."""
