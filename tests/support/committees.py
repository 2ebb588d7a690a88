"""Members that between them use steps, scaling and every kind of classifier setting."""

MEMBERS = (
    "absorbance > lda(shrinkage=0.5)",
    "savgol(window=7, order=2, deriv=1) > snv > standard > metric-kernel(class_weight=balanced)",
    "standard > pls-da(n_components=4, scale=False)",
)
