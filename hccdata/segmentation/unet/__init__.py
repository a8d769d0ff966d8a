"""A U-Net for any picture: 2D or 3D, with any channels in, and one probability out for each structure."""
