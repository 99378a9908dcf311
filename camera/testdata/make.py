"""Writes the calibrations in this folder with OpenCV, each with samples of OpenCV's maps for it.

    cd camera/testdata && python make.py
"""

import cv2
import numpy as np

SIZE = (160, 120)
CAMERAS = [np.array([[110.0, 0, 81], [0, 111, 58], [0, 0, 1]]), np.array([[108.0, 0, 77], [0, 108.5, 62], [0, 0, 1]])]
R, T = cv2.Rodrigues(np.array([0.02, -0.03, 0.015]))[0], np.array([[-0.12], [0.004], [-0.003]])
LENSES = {
    "radtan.yml": [-0.28, 0.07, 0.002, -0.001, 0.004],
    "rational.xml": [0.4, 0.05, 0.001, 0.002, 0.01, 0.7, -0.05, 0.02, 0.002, -0.001, 0.001, 0.0005, 0, 0],
    "tilted.yml": [-0.2, 0.05, 0.001, 0.002, 0, 0, 0, 0, 0, 0, 0, 0, 0.06, -0.09],
    "equidistant.json": [0.02, -0.03, 0.01, -0.002],
}

for name, coefficients in LENSES.items():
    distortions = [np.array([coefficients]), 0.95 * np.array([coefficients])]
    rig = CAMERAS[0], distortions[0], CAMERAS[1], distortions[1], SIZE, R, T
    fisheye = name.startswith("equidistant")
    rectified: tuple = cv2.fisheye.stereoRectify(*rig, 0, balance=1) if fisheye else cv2.stereoRectify(*rig, flags=0, alpha=1)
    file = cv2.FileStorage(name, cv2.FILE_STORAGE_WRITE)
    file.write("R", R)
    file.write("T", T)
    for k in range(2):
        camera = CAMERAS[k], distortions[k], rectified[k], rectified[k + 2]
        for stem, matrix in zip("MDRP", camera):
            file.write(f"{stem}{k + 1}", matrix)
        maps = (cv2.fisheye if fisheye else cv2).initUndistortRectifyMap(*camera, SIZE, cv2.CV_32FC1)
        file.write(f"map{k + 1}", np.dstack(maps)[::17, ::22].reshape(1, -1))  # x and y at every 17th row and 22nd column
    file.release()

# The raw cameras of radtan.yml again, in the other ways that OpenCV and NumPy store them.
lens = np.array([LENSES["radtan.yml"]])
lenses = {"M1": CAMERAS[0], "D1": lens, "M2": CAMERAS[1], "D2": 0.95 * lens}
for extension in "yml", "xml", "json":
    file = cv2.FileStorage(f"appended.{extension}", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_BASE64)
    file.writeComment("a comment")
    for key, matrix in lenses.items():
        file.write(key, matrix.astype(np.float32) if key[0] == "M" else matrix)
    file.release()
    file = cv2.FileStorage(f"appended.{extension}", cv2.FILE_STORAGE_APPEND)
    file.write("R", R)
    file.writeComment("in metres", True)
    file.write("T", T)
    file.release()
arrays = dict(zip(["mtx_left", "dist_left", "mtx_right", "dist_right"], lenses.values()))
np.savez_compressed("arrays.npz", R=np.asfortranarray(R), T=T, size=SIZE, board="chess", map_left=np.zeros(SIZE), **arrays)
