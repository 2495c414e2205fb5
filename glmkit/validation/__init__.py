"""How well a model predicts rows that it has not seen. These make fits of their own."""
