/* Stands for libcupti where only finding the file is tested. */
int blank;
