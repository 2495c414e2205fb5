def plot():
    pass
