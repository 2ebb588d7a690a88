"""Files of named arrays: netCDF, HDF5, Zarr, MATLAB and .npy."""
