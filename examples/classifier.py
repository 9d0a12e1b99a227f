"""A perceptron tells the points inside a ring from those on it and those outside. Draws classifier.png."""

import numpy as np

from loopwright import library

points = np.random.default_rng(0).uniform(-2, 2, (900, 2))
classes = np.digitize(np.hypot(*points.T), [0.9, 1.6])
train, test = slice(400), slice(400, None)

# One output for each class, taught to be 1 for its members and 0 for the rest. The largest output wins.
structure = library.Perceptron(inputs=2, hidden=[10], outputs=3, output_activation="logistic")
model = library.fit(structure, points[train], np.eye(3)[classes[train]], iterations=20)

accuracy = np.mean(model.predict(points[test]).argmax(axis=1) == classes[test])
print(f"{accuracy:.1%} of the test points are classified correctly")

axes = model.plot(over=(-2, 2), output=1)
axes.scatter(*points[test].T, c=classes[test], cmap="coolwarm", s=10, edgecolors="black", linewidths=0.3)
axes.set_title("The output for the ring, and the test points by class")
axes.figure.savefig("classifier.png")
