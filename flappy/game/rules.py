"""The numbers that define the game. Lengths are in pixels, speeds in pixels per frame."""

WIDTH, HEIGHT = 288, 512
GROUND_Y = 404
FPS = 30

BIRD_WIDTH, BIRD_HEIGHT = 34, 24
BIRD_X, BIRD_START_Y = 57, 244
FLAP_SPEED, GRAVITY, MAX_SPEED = -9, 1, 10

PIPE_WIDTH, PIPE_HEIGHT = 52, 320
PIPE_SPEED = 4
FIRST_PIPES_X = (288, 432)
SPAWN_X = 298
SPAWN_BELOW_X = 5  # a pipe this far left is wholly behind the bird
GAP, MIN_GAP, MAX_GAP = 100, 50, 200
GAP_TOPS = tuple(80 + 10 * k for k in range(2, 10))

CRASH_REWARD, POINT_REWARD, ALIVE_REWARD = -1.0, 1.0, 0.1
