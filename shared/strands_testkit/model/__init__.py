"""The offline model, with the requests that it reads and the steps that it takes."""
