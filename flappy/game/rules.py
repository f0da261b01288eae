"""The numbers that define the game. Lengths are in pixels, speeds in pixels per frame."""

WIDTH, HEIGHT = 288, 512
FLOOR_Y = 404
FPS = 30

HERO_WIDTH, HERO_HEIGHT = 34, 24
HERO_X, HERO_START_Y = 57, 244
PULSE_SPEED, GRAVITY, MAX_SPEED = -9, 1, 10

SCROLL_SPEED = 4
SPIRE_WIDTH, SPIRE_HEIGHT = 52, 320
FIRST_SPIRES_X = (288, 432)
SPAWN_X = 298
SPAWN_BELOW_X = 5  # a spire this far left is wholly behind the hero
GAP, MIN_GAP, MAX_GAP = 100, 50, 200
GAP_TOPS = tuple(80 + 10 * k for k in range(2, 10))

CRASH_REWARD, GATE_REWARD, ALIVE_REWARD = -1.0, 1.0, 0.1
POINT_REWARD = 1.0  # for each point picked up, on top of the frame's own reward
