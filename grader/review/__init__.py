"""The marking desk: a local web app over a class's folder. It decides through `staff`."""
